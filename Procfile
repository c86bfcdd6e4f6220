web: gunicorn app:app
worker: connector worker
