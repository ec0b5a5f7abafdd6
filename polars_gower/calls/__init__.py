"""What every call goes through: its options, its tables, its spec and its lazy plan."""
