"""Passwords and keys are removed from data sources before these reach a report or a message."""

import pytest

from geovariate.algorithms.framework.credentials import redact_credentials


@pytest.mark.parametrize(
    "source",
    [
        "dbname='gis' host=db user='me' password='s3\\'c ret' key='id' table=\"t\"",
        "PG:host=db password=s3cret",
        "/vsicurl/https://me:s3cret@data.example/a.gpkg",
        "/vsicurl/https://data.example/a.gpkg?api_key=s3cret&X-Amz-Signature=s3cret",
        "MSSQL:server=db;pwd=s3cret;database=gis",
        "MSSQL:server=db;PWD={s3;c ret};database=gis",
        "PG:host=db password = s3cret sslpassword=s3cret",
        "OCI:me/s3cret@db:places",
        "/vsicurl/https://me:s3c@ret@data.example/a.gpkg?X-Amz-Credential=s3cret",
        "/vsicurl?header.Authorization=Bearer s3cret&url=https%3A%2F%2Fme%3As3cret%40data.example%2Fa%3Fsig%3Ds3cret",
        "http-header:X-Api-Key='s3cret' url='https://data.example/wfs?passwd=s3cret&key=s3cret' typename='t'",
        "?layer=postgres:host%3Ddb%20password%3D%27s3cret%27:t",
    ],
)
def test_credentials_are_redacted(source):
    redacted = redact_credentials(source)
    assert "s3" not in redacted
    assert "ret" not in redacted
    assert ("key='id'" in redacted) == ("key='id'" in source)


def test_paths_and_filters_that_resemble_credentials_are_unchanged(tmp_path):
    (tmp_path / "key=3.gpkg").touch()
    for source in (f"{tmp_path}/key=3.gpkg|subset=sig=1", "dbname='gis' key='id' table=\"t\" sql=turkey=1"):
        assert redact_credentials(source) == source
