_base_ = "labels.py"

_names = (
    "background, aeroplane, bag, bed, bedclothes, bench, bicycle, bird, boat, book, bottle, "
    "building, bus, cabinet, car, cat, ceiling, chair, cloth, computer, cow, cup, curtain, dog, "
    "door, fence, floor, flower, food, grass, ground, horse, keyboard, light, motorbike, "
    "mountain, mouse, person, plate, platform, pottedplant, road, rock, sheep, shelves, sidewalk, "
    "sign, sky, snow, sofa, table, track, train, tree, truck, tvmonitor, wall, water, window, "
    "wood"
)
_data = dict(
    data_root="data/VOCdevkit/VOC2010",
    data_prefix=dict(img="JPEGImages", labels="SegmentationClassContext"),
    metainfo=dict(classes=_names.split(", ")),
)
_val = dict(_data, split_file="ImageSets/SegmentationContext/val.txt")
train_dataloader = dict(
    batch_size=16, dataset=dict(_data, split_file="ImageSets/SegmentationContext/train.txt")
)
_base_.train_dataloader.dataset.pipeline[2].scale = (4160, 520)
val_dataloader = dict(dataset=dict(_val))
test_dataloader = dict(dataset=dict(_val))
