FROM base
RUN useradd --create-home dev
USER dev
RUN python3 -m venv /home/dev/venv
