"""What has happened: the archiver, queries, retention and usage."""
