"""A report's path: `api` receives it, `parsing` validates it, and `actions` triages, stores and routes it."""
