"""What the integration tests share: server processes, a raw wire client and the text case runner."""
