"""What runs in the browser's container. It may use Playwright and the standard library only."""
