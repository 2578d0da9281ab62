apiVersion: 1
providers:
  - name: fdep
    type: file
    options:
      path: /etc/grafana/dashboards
