_base_ = "segmenter_s32_mask_ade20k.py"

model = dict(decoder=dict(type="LinearDecoder"))
