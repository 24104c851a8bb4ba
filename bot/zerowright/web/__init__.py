"""The Flask app: it verifies, stores and acknowledges, and runs no agent."""
