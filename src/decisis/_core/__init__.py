"""What every layer shares: findings, errors, config, masking, text and files."""
