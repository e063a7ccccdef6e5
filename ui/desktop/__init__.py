"""Widgets of the QGIS desktop. plugin.py passes in what they need from the higher layers."""
