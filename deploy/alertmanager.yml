# Both receivers are empty: add the plant's own email, chat or pager to each.
route:
  # The alerts of prometheus/alerts.yml, about fdep itself.
  receiver: engineers
  group_by: [alertname]
  routes:
    # The monitor's warnings, about the plant.
    - matchers: ['alertname="AlarmCascade"']
      receiver: operators
      group_by: [warning, priority]
      # The usual wait of 30 s would come out of the operator's lead time.
      group_wait: 0s
      group_interval: 30s

receivers:
  - name: engineers
  - name: operators
