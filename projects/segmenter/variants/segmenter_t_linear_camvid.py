_base_ = "mmvitpose::segmenter_t_mask_camvid.py"

model = dict(decoder=dict(_delete_=True, type="LinearDecoder"))
