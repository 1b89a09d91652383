_base_ = "mmvitpose::vitpose_demo.py"

custom_imports = dict(imports=["example_modules"])  # the file beside this one

model = dict(backbone=dict(type="GatedViT"), head=dict(type="RefiningHead"))
