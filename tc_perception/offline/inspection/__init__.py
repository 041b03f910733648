"""What a file, a bag or a live graph holds, and the config that fits it."""
