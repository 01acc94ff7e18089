"""The ten tasks on which rlopt's defaults may be settled."""

from experiments.field.task import task_in

TASKS = [
    task_in(__name__, "quote:Quote", episodes=8000),
    task_in(__name__, "battery:Battery", episodes=400),
    task_in(__name__, "dispatch:Dispatch", episodes=300, action_mask=True),
    task_in(__name__, "freight:Freight", episodes=1500, action_mask=True),
    task_in(__name__, "stage:Stage", episodes=500),
    task_in(__name__, "campaign:Campaign", episodes=1000),
    task_in(__name__, "call_centre:CallCentre", episodes=400),
    task_in(__name__, "reactor:Reactor", episodes=200),
    task_in(__name__, "reservoir:Reservoir", episodes=100),
    task_in(__name__, "cold_store:ColdStore", episodes=20),
]
