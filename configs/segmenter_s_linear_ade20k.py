_base_ = "segmenter_s_mask_ade20k.py"

model = dict(decoder=dict(type="LinearDecoder"))
