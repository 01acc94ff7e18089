"""These simulators were written after `rlopt.tune` was finished, to test it."""

from experiments.field.task import task_in

TASKS = [
    task_in(__name__, "clearance:Clearance", episodes=4000),
    task_in(__name__, "crane:Crane", episodes=400),
    task_in(__name__, "servers:Servers", episodes=300),
    task_in(__name__, "aeration:Aeration", episodes=100),
    task_in(__name__, "depot:Depot", episodes=400),
    task_in(__name__, "motorway:Motorway", episodes=400),
]
