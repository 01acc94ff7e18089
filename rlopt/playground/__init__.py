"""The playground is a live page, on which optimizers race and agents learn.

The page, in `page/`, sends its address to `server.py`, which hands it to a worker process. There
`address.py` reads it as a scene, and `race_view.py` or `train_view.py` works out the figure. The
page only draws what comes back.
"""
