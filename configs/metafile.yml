# What `mim search mmvitpose` lists. Every figure is the authors', and none is reproduced here.
Collections:
  - {Name: ViTPose, Paper: "https://arxiv.org/abs/2204.12484"}
  - {Name: TransPose, Paper: "https://arxiv.org/abs/2012.14214"}
  - {Name: ReID, Paper: "https://arxiv.org/abs/2102.04378"}
  - {Name: Segmenter, Paper: "https://arxiv.org/abs/2105.05633"}
  - {Name: MaskVD, Paper: "https://arxiv.org/abs/2407.12067"}

Models:
  - Name: distill_l_to_b_coco
    In Collection: ViTPose
    Config: configs/distill_l_to_b_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 76.6}}]
  - Name: knowledge_token_l_coco
    In Collection: ViTPose
    Config: configs/knowledge_token_l_coco.py
    Metadata: {Training Data: COCO}
  - Name: mae_b_coco
    In Collection: ViTPose
    Config: configs/mae_b_coco.py
    Metadata: {Training Data: COCO}
  - Name: mae_b_images
    In Collection: ViTPose
    Config: configs/mae_b_images.py
    Metadata: {Training Data: Own}
  - Name: maskvd_b_kitti
    In Collection: MaskVD
    Config: configs/maskvd_b_kitti.py
    Metadata: {Training Data: KITTI}
  - Name: maskvd_b_vid
    In Collection: MaskVD
    Config: configs/maskvd_b_vid.py
    Metadata: {Training Data: ImageNet-VID}
  - Name: maskvd_demo
    In Collection: MaskVD
    Config: configs/maskvd_demo.py
    Metadata: {Training Data: Figures}
  - Name: maskvd_t_mot
    In Collection: MaskVD
    Config: configs/maskvd_t_mot.py
    Metadata: {Training Data: MOT17}
  - Name: reid_b_market
    In Collection: ReID
    Config: configs/reid_b_market.py
    Metadata: {Training Data: Market-1501}
  - Name: reid_b_occluded_duke
    In Collection: ReID
    Config: configs/reid_b_occluded_duke.py
    Metadata: {Training Data: Occluded-Duke}
    Results: [{Task: Person Re-Identification, Dataset: Occluded-Duke, Metrics: {Paper mAP: 59.4, Paper rank-1: 69.0}}]
  - Name: reid_demo
    In Collection: ReID
    Config: configs/reid_demo.py
    Metadata: {Training Data: Figures}
  - Name: reid_t_market
    In Collection: ReID
    Config: configs/reid_t_market.py
    Metadata: {Training Data: Market-1501}
  - Name: segmenter_b_linear_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_b_linear_ade20k.py
    Metadata: {Training Data: ADE20K}
  - Name: segmenter_b_mask_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_b_mask_ade20k.py
    Metadata: {Training Data: ADE20K}
    Results: [{Task: Semantic Segmentation, Dataset: ADE20K, Metrics: {Paper mIoU: 48.5}}]
  - Name: segmenter_demo
    In Collection: Segmenter
    Config: configs/segmenter_demo.py
    Metadata: {Training Data: Figures}
  - Name: segmenter_l_linear_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_l_linear_ade20k.py
    Metadata: {Training Data: ADE20K}
  - Name: segmenter_l_mask_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_l_mask_ade20k.py
    Metadata: {Training Data: ADE20K}
    Results: [{Task: Semantic Segmentation, Dataset: ADE20K, Metrics: {Paper mIoU: 51.8}}]
  - Name: segmenter_s_linear_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_s_linear_ade20k.py
    Metadata: {Training Data: ADE20K}
  - Name: segmenter_s_mask_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_s_mask_ade20k.py
    Metadata: {Training Data: ADE20K}
    Results: [{Task: Semantic Segmentation, Dataset: ADE20K, Metrics: {Paper mIoU: 45.3}}]
  - Name: segmenter_t_linear_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_t_linear_ade20k.py
    Metadata: {Training Data: ADE20K}
  - Name: segmenter_t_mask_ade20k
    In Collection: Segmenter
    Config: configs/segmenter_t_mask_ade20k.py
    Metadata: {Training Data: ADE20K}
    Results: [{Task: Semantic Segmentation, Dataset: ADE20K, Metrics: {Paper mIoU: 38.1}}]
  - Name: segmenter_t_mask_camvid
    In Collection: Segmenter
    Config: configs/segmenter_t_mask_camvid.py
    Metadata: {Training Data: CamVid}
  - Name: segmenter_t_mask_own
    In Collection: Segmenter
    Config: configs/segmenter_t_mask_own.py
    Metadata: {Training Data: Own}
  - Name: transpose_demo
    In Collection: TransPose
    Config: configs/transpose_demo.py
    Metadata: {Training Data: Figures}
  - Name: transpose_h_a4_coco
    In Collection: TransPose
    Config: configs/transpose_h_a4_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 75.3}}]
  - Name: transpose_h_a6_coco
    In Collection: TransPose
    Config: configs/transpose_h_a6_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 75.8}}]
  - Name: transpose_h_s_coco
    In Collection: TransPose
    Config: configs/transpose_h_s_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 74.2}}]
  - Name: transpose_r_a3_coco
    In Collection: TransPose
    Config: configs/transpose_r_a3_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 71.7}}]
  - Name: transpose_r_a4_coco
    In Collection: TransPose
    Config: configs/transpose_r_a4_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 72.6}}]
  - Name: transreid_b_market
    In Collection: ReID
    Config: configs/transreid_b_market.py
    Metadata: {Training Data: Market-1501}
    Results: [{Task: Person Re-Identification, Dataset: Market-1501, Metrics: {Paper mAP: 88.2, Paper rank-1: 95.0}}]
  - Name: vitdet_b_coco
    In Collection: MaskVD
    Config: configs/vitdet_b_coco.py
    Metadata: {Training Data: COCO}
  - Name: vitpose_b_ap10k
    In Collection: ViTPose
    Config: configs/vitpose_b_ap10k.py
    Metadata: {Training Data: AP-10K}
  - Name: vitpose_b_coco
    In Collection: ViTPose
    Config: configs/vitpose_b_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 75.8}}]
  - Name: vitpose_b_mpii
    In Collection: ViTPose
    Config: configs/vitpose_b_mpii.py
    Metadata: {Training Data: MPII}
  - Name: vitpose_b_multi
    In Collection: ViTPose
    Config: configs/vitpose_b_multi.py
    Metadata: {Training Data: Several}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 77.1}}]
  - Name: vitpose_b_ochuman
    In Collection: ViTPose
    Config: configs/vitpose_b_ochuman.py
    Metadata: {Training Data: COCO}
  - Name: vitpose_b_simple_coco
    In Collection: ViTPose
    Config: configs/vitpose_b_simple_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 75.5}}]
  - Name: vitpose_b_wholebody
    In Collection: ViTPose
    Config: configs/vitpose_b_wholebody.py
    Metadata: {Training Data: COCO-WholeBody}
  - Name: vitpose_demo
    In Collection: ViTPose
    Config: configs/vitpose_demo.py
    Metadata: {Training Data: Figures}
  - Name: vitpose_h_coco
    In Collection: ViTPose
    Config: configs/vitpose_h_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 79.1}}]
  - Name: vitpose_h_simple_coco
    In Collection: ViTPose
    Config: configs/vitpose_h_simple_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 78.9}}]
  - Name: vitpose_l_coco
    In Collection: ViTPose
    Config: configs/vitpose_l_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 78.3}}]
  - Name: vitpose_l_simple_coco
    In Collection: ViTPose
    Config: configs/vitpose_l_simple_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 78.2}}]
  - Name: vitpose_plus_b_multi
    In Collection: ViTPose
    Config: configs/vitpose_plus_b_multi.py
    Metadata: {Training Data: Several}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 77.0}}]
  - Name: vitpose_plus_h_multi
    In Collection: ViTPose
    Config: configs/vitpose_plus_h_multi.py
    Metadata: {Training Data: Several}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 79.4}}]
  - Name: vitpose_plus_l_multi
    In Collection: ViTPose
    Config: configs/vitpose_plus_l_multi.py
    Metadata: {Training Data: Several}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 78.6}}]
  - Name: vitpose_plus_s_multi
    In Collection: ViTPose
    Config: configs/vitpose_plus_s_multi.py
    Metadata: {Training Data: Several}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 75.8}}]
  - Name: vitpose_s_coco
    In Collection: ViTPose
    Config: configs/vitpose_s_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 73.8}}]
  - Name: vitpose_s_dinov2_coco
    In Collection: ViTPose
    Config: configs/vitpose_s_dinov2_coco.py
    Metadata: {Training Data: COCO}
  - Name: vitpose_s_simple_coco
    In Collection: ViTPose
    Config: configs/vitpose_s_simple_coco.py
    Metadata: {Training Data: COCO}
    Results: [{Task: Body 2D Keypoint, Dataset: COCO, Metrics: {Paper AP: 73.5}}]
  - Name: vitpose_t_coco
    In Collection: ViTPose
    Config: configs/vitpose_t_coco.py
    Metadata: {Training Data: COCO}
