_base_ = "segmenter_t_mask_ade20k.py"

model = dict(decoder=dict(type="LinearDecoder"))
