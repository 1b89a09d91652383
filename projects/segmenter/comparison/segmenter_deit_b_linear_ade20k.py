_base_ = "segmenter_deit_b_mask_ade20k.py"

model = dict(decoder=dict(type="LinearDecoder"))
