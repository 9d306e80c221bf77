from train.backend import start_keras

start_keras()
