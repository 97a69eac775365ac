"""What atticd knows of the coding apps. `catalog` declares each one."""
