# One image for both processes. tests/deploy/test_docker.py runs the `build` stage outside Docker.

# The full image has the C compiler that gunicorn's fast parser may need.
FROM python:3.13-bookworm AS installer
RUN pip install --no-cache-dir uv
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never

FROM installer AS build
WORKDIR /app
COPY pyproject.toml requirements.txt README.md app.py gunicorn.conf.py ./
COPY connector connector
COPY webhooks webhooks
RUN uv venv --python python /app/.venv
RUN uv pip install --python /app/.venv --no-deps -r requirements.txt
RUN /app/.venv/bin/python -m compileall -q connector webhooks

FROM python:3.13-slim-bookworm
RUN useradd --uid 10001 --create-home connector && install -d -o connector /data
COPY --from=build /app /app
WORKDIR /app
ENV PATH=/app/.venv/bin:$PATH PYTHONUNBUFFERED=1 CONNECTOR_HOME=/data
USER 10001
EXPOSE 8000
CMD ["gunicorn", "app:app"]
