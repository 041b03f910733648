from needs import need

need("rosbags")
