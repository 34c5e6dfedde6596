FROM python:3.11-slim-bookworm AS build
# PyTorch's CPU build keeps the image small. docker-compose.gpu.yml asks for the CUDA one.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/nitlm
ENV PATH=/opt/nitlm/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
COPY constraints.txt /src/
RUN pip install ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch
COPY . /src
RUN pip install /src

FROM python:3.11-slim-bookworm
# EnergyPlus, which comes with the package, links against these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libx11-6 libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 nitlm \
    && install -d -o nitlm -m 700 /secrets /home/nitlm/state
COPY --from=build /opt/nitlm /opt/nitlm
ENV PATH=/opt/nitlm/bin:$PATH NITLM_HOME=/home/nitlm/state PYTHONUNBUFFERED=1
USER nitlm
WORKDIR /home/nitlm
ENTRYPOINT ["nitlm"]
