"""What rules are built from: exploration, schedules, traces, returns and storage."""
