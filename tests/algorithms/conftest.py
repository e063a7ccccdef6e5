import gc

import pytest
from processing.core.Processing import Processing
from qgis.core import QgsApplication, QgsMapLayer, QgsProject
from qgis.PyQt import sip

import geovariate


@pytest.fixture(scope="session", autouse=True)
def plugin():
    application = QgsApplication([], False)
    application.initQgis()
    Processing.initialize()
    instance = geovariate.classFactory(None)
    instance.initProcessing()
    yield instance
    instance.unload()
    # Delete layers before their providers. QGIS retains the frames of runs that raised, and so their layers.
    gc.collect()
    for layer in [item for item in gc.get_objects() if isinstance(item, QgsMapLayer)]:
        if not sip.isdeleted(layer) and sip.ispyowned(layer):
            sip.delete(layer)
    application.exitQgis()


@pytest.fixture
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()
