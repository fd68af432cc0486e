"""From generators and event files to samples."""
