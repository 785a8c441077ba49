from dashes import with_dashes


def file_name(title: str) -> str:
    return with_dashes(title.lower()) + ".md"
