doors:
  lab:
    jambs:
    - [7.725, 7.8]
    - [8.675, 7.8]
  lobby:
    jambs:
    - [5.5, 6.1]
    - [5.5, 7.1]
