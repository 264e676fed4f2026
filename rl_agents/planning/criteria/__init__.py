"""What is maximised: discounted, total, finite-horizon or long-run average reward."""
