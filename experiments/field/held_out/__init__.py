"""The ten tasks that are kept out of sight until rlopt's defaults are settled."""

from experiments.field.task import task_in

TASKS = [
    task_in(__name__, "irrigation:Irrigation", episodes=300),
    task_in(__name__, "maintenance:Maintenance", episodes=100, action_mask=True),
    task_in(__name__, "courier:Courier", episodes=5000, action_mask=True),
    task_in(__name__, "tram:Tram", episodes=2000),
    task_in(__name__, "paper_machine:PaperMachine", episodes=500),
    task_in(__name__, "dosing:Dosing", episodes=10_000),
    task_in(__name__, "liquidation:Liquidation", episodes=1000),
    task_in(__name__, "blood_bank:BloodBank", episodes=100),
    task_in(__name__, "fishery:Fishery", episodes=400),
    task_in(__name__, "junction:Junction", episodes=40),
]
