"""Stations with real cases in them."""

from capture_assistant.devices import tablets
from capture_assistant.devices.bench import VirtualBench
from capture_assistant.devices.camera import Frame
from capture_assistant.project.project import Project
from capture_assistant.project.records import CaseDetails
from capture_assistant.station.workflow import Workflow
from tests.helpers import tablet_picture


def shoot(flow, label="cracked", number=0):
    flow.capture(Frame(tablet_picture(label, flow.scene.setting, number), flow.scene), VirtualBench(32))


def play(project, advisor, name, number=0, label=None, operator="Ana", **details):
    """One whole case of a cracked tablet. With a label, the operator overrules it."""
    flow = Workflow(project)
    flow.use(advisor)
    flow.operator = project.catalogue.person = operator
    flow.describe(name, CaseDetails(**details))
    while not flow.decided:
        shoot(flow, number=number)
    if label:
        flow.overrule(label)
    step = flow.step
    flow.next_specimen()
    return step


def new_station(folder):
    return Project.create(folder, tablets.RIG)


def standing(project):
    """What a user can see of it, in no order."""
    rows = (
        (each.id, each.specimen.name, each.specimen.subject, each.specimen.label, each.setting.short(), each.file)
        for each in project.catalogue.captures()
    )
    return project.catalogue.rig(), sorted(rows)
