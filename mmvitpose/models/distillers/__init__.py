from mmvitpose.models.distillers.base import Distiller
from mmvitpose.models.distillers.output import OutputDistiller
from mmvitpose.models.distillers.teacher import Teacher
from mmvitpose.models.distillers.token import (
    KnowledgeTokenLearner,
    OutputTokenDistiller,
    TokenDistiller,
)

__all__ = [
    "Distiller",
    "KnowledgeTokenLearner",
    "OutputDistiller",
    "OutputTokenDistiller",
    "Teacher",
    "TokenDistiller",
]
