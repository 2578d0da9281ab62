"""What the miner and the monitor share: records, settings, and how records travel."""
