FROM python:3.12-slim

WORKDIR /app

COPY server.py routes.py rooms.py store.py websocket.py csv_export.py ./
RUN python -m compileall .

COPY check_assets.py ./
COPY static ./static
RUN python check_assets.py

ENV DATA_DIR=/data
VOLUME /data
EXPOSE 8000

CMD ["python", "server.py"]
