_base_ = "vitpose_example.py"

_teacher = dict(checkpoint="work_dirs/vitpose_demo")  # what `make demo` trained
model = dict(distiller=dict(type="ConfidentDistiller", teacher=_teacher))
