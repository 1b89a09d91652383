_base_ = "resnet152_classic_coco.py"

model = dict(
    head=dict(_delete_=True, type="SimpleHead", in_channels=2048, out_channels=17, upsample=8)
)
