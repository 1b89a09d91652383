# What all detection datasets share. A config adds their `type` and `data_root`.
_pipeline = [dict(type="LoadFrame"), dict(type="PackFrame")]
train_dataloader = dict(batch_size=1, dataset=dict(pipeline=_pipeline))
val_dataloader = dict(batch_size=1, dataset=dict(test_mode=True, pipeline=_pipeline))
test_dataloader = dict(batch_size=1, dataset=dict(test_mode=True, pipeline=_pipeline))

val_evaluator = dict(type="DetectionMetric")
test_evaluator = dict(type="DetectionMetric")
