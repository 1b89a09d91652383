_base_ = "segmenter_l_mask_ade20k.py"

model = dict(decoder=dict(type="LinearDecoder"))
