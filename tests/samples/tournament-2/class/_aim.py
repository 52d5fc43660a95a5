def first_legal(view):
    return int(view.action_mask.argmax())
