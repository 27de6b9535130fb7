# The image build is untested. It uses the same commands as the tests.
FROM python:3.12-slim AS build
RUN python -m venv /opt/agency
COPY requirements/run.txt /source/requirements/
RUN /opt/agency/bin/pip install --no-cache-dir -r /source/requirements/run.txt
COPY . /source
RUN /opt/agency/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home agency && install -d -o agency -g agency -m 700 /data
COPY --from=build /opt/agency /opt/agency
ENV PATH=/opt/agency/bin:$PATH AGENCY_DATA_DIR=/data
USER agency
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["agency"]
CMD ["serve", "--host", "0.0.0.0"]
