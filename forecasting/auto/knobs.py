import collections

OV = {}


def K(name, default):
    return OV.get(name, default)
