"""The farms, by name."""

from mvoc.bridge.farm.deadline import Deadline
from mvoc.bridge.farm.farm import Farm
from mvoc.bridge.farm.openjd import OpenJd
from mvoc.bridge.farm.options import FarmName
from mvoc.bridge.farm.slurm import Slurm

FARMS: dict[FarmName, Farm] = {"slurm": Slurm(), "openjd": OpenJd(), "deadline": Deadline()}
