"""The ASGI front. It parks long polls, so that a waiting agent holds no thread and no database connection."""
