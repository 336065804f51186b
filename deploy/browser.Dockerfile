# The browser that takes pictures of apps. First Try builds it on first use. By hand:
#
#   docker build -t firsttry-browser - < deploy/browser.Dockerfile
#
# The base is Debian, whose own Chromium is used.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      chromium-headless-shell libatomic1 python3 python3-pip fontconfig fonts-dejavu-core \
      fonts-liberation fonts-noto-color-emoji fonts-roboto-unhinted fonts-wqy-microhei >/dev/null \
 && rm -rf /var/lib/apt/lists/*

# Debian's default font is far wider than those that pages are laid out for.
RUN echo '<fontconfig><alias><family>sans-serif</family><prefer><family>Roboto</family></prefer></alias></fontconfig>' \
      >/etc/fonts/local.conf

ARG PLAYWRIGHT=1.66.1
RUN python3 -m pip install --quiet --no-cache-dir --break-system-packages playwright==${PLAYWRIGHT} \
 && python3 -m playwright --version
