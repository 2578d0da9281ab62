"""Reading alarms from Kafka, and writing to it."""
