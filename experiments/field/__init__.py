"""Small tasks from operations and control, and a study of how well rlopt learns them untuned.

The tasks are model-written, in the way that their owners might write them: in natural units, and
not shaped to suit any learner. Each file holds one environment and two policies, `naive` and
`rule`, which score 0 and 1. `python -m experiments.field --help` describes the study.
"""
