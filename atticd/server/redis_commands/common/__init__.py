"""What several families of Redis commands share."""
