train_dataloader = dict(
    batch_size=32,
    batch_sampler=dict(type="IdentitySampler", images_per_identity=4),
    dataset=dict(
        type="MarketDataset",
        data_root="data/market1501",
        pipeline=[
            dict(type="LoadPhoto"),
            dict(type="ResizePerson", interpolation="bicubic"),
            dict(type="RandomMirrorAndShift", prob=0.5, shift=10),
            dict(type="RandomErasedBox", prob=0.5),
            dict(type="PackPerson"),
        ],
    ),
)

_test = dict(
    type="MarketDataset",
    data_root="data/market1501",
    test_mode=True,
    pipeline=[dict(type="LoadPhoto"), dict(type="ResizePerson"), dict(type="PackPerson")],
)
val_dataloader = dict(batch_size=32, dataset=dict(_test))
test_dataloader = dict(batch_size=32, dataset=dict(_test))

val_evaluator = dict(type="ReIDMetric")
test_evaluator = dict(type="ReIDMetric")
